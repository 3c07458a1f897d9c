local ffi = require("ffi")
ffi.cdef("int abs(int); void qsort(void *, size_t, size_t, int (*)(const int *, const int *));")

local caught, sum = 0, 0
for i = 1, 300 do -- often enough to be compiled
    if not pcall(error, i) then caught = caught + 1 end
    if not pcall(fail_in_c, i) then caught = caught + 1 end
    if not pcall(string.rep) then caught = caught + 1 end
    sum = sum + ffi.C.abs(-i)
end
print(caught, sum)
print(xpcall(function() return {} + 1 end, function(message) return "handled" end))
print(pcall(table.sort, {3, 2, 1}, function() error("in a comparison", 0) end))
print((pcall(function() local function deeper() return 1 + deeper() end return deeper() end)))

local numbers = ffi.new("int[3]", 3, 1, 2)
ffi.C.qsort(numbers, 3, 4, function(a, b) return a[0] - b[0] end)
print(numbers[0], numbers[1], numbers[2])
print(pcall(ffi.C.qsort, numbers, 3, 4, function() error("in a callback", 0) end))

local task = coroutine.create(function()
    print(pcall(function() coroutine.yield(1) error("after a yield", 0) end))
    fail_in_c(7)
end)
print(coroutine.resume(task))
print(coroutine.resume(task))
error("the end", 0)
