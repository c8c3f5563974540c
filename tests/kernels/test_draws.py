import numba

from replicate.kernels.draws import uniform


def test_uniform_is_splitmix64():
    # The generator's well-known first outputs for the seed 1234567.
    outputs = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    draw = numba.njit(lambda n: uniform(1234567, n))
    assert [draw(n) for n in range(3)] == [(output >> 11) / 2**53 for output in outputs]
