import numpy as np

from jsrdr.datasets import occlude
from jsrdr.experiments import split_per_class


def test_one_seed_for_split_and_occlusion_does_not_bias_the_training_blocks():
    images = occlude(np.ones((2000, 100)), (10, 10), 1, random_state=0)
    train, _ = split_per_class(np.arange(2000) % 100, 4, random_state=0)
    rows, columns = np.divmod(images[train].argmin(axis=1), 10)
    np.testing.assert_allclose([rows.mean(), columns.mean()], 4.5, atol=0.6)
