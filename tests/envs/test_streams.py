import numpy as np

from wm_envs.core import streams


def test_the_generator_is_splitmix64():
    # The first outputs of the reference implementation from the state 1234567.
    stream = np.array([1234567], np.uint64)
    for word in (6457827717110365317, 3203168211198807973, 9817491932198370423):
        assert streams.uniform(stream, 0, 0.0, 1.0) == (word >> 11) / 2**53


def test_normals_have_the_moments_of_a_gaussian():
    values = np.empty(400_001)
    streams.fill_normal(streams.from_seeds([0], streams.Purpose.WORLD), 0, values)
    moments = [np.mean(values**order) for order in (1, 2, 3, 4)]
    np.testing.assert_allclose(moments, [0, 1, 0, 3], atol=0.04)
    assert abs(np.mean(values[1:] * values[:-1])) < 0.01


def test_no_two_seeds_or_purposes_share_a_stream():
    words = [streams.from_seeds(range(1000), purpose) for purpose in streams.Purpose]
    words += [streams.spawn(seed, streams.Purpose.DATA, 1000) for seed in range(3)]
    assert len(np.unique(words)) == 1000 * len(words)
