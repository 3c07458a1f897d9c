"""Work for numpy, with some for the interpreter."""
import numpy

values = numpy.random.default_rng(1).random((500, 500))
for _ in range(12):
    numpy.sort(values @ values, axis=None)
    numpy.fft.fft2(values)
    sum(float(value) for value in values[:200].flat)
