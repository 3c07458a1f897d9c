"""A script that spends its time in native code: an extension module, and two libraries."""
import hashlib
import json
import zlib

orders = [{"item": f"item-{i * 7919 % 500}", "cents": i * 104729 % 100000} for i in range(100_000)]
for size in (100, 10_000, 100_000):
    for start in range(0, len(orders), size):
        hashlib.sha256(zlib.compress(json.dumps(orders[start:start + size]).encode(), 9))
