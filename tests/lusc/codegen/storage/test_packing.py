"""Ranges that are in use together never overlap, and take little more than they must."""

import numpy as np
import pytest

from lusc.codegen.storage.packing import Claim, pack


def most_in_use(claims):
    times = {claim.first for claim in claims}
    return max(sum(x.size for x in claims if x.first <= time <= x.last) for time in times)


def assert_sound(claims, packing):
    placed = list(zip(claims, packing.offsets, strict=True))
    assert all(offset % claim.alignment == 0 for claim, offset in placed)
    for time in {claim.first for claim in claims}:
        live = sorted((at, at + x.size) for x, at in placed if x.first <= time <= x.last)
        assert np.all(np.diff([0, *np.ravel(live), packing.size]) >= 0)


@pytest.mark.parametrize("seed", range(5))
def test_random_claims(seed):
    rows = np.random.default_rng(seed).integers((1, 0, 0, 0), (900, 4, 60, 12), (80, 4)).tolist()
    claims = [Claim(size, 2**power, first, first + length) for size, power, first, length in rows]
    packing = pack(claims)
    assert_sound(claims, packing)
    assert packing.size <= 1.1 * most_in_use(claims)


@pytest.mark.parametrize("seed", range(5))
def test_a_chain_of_layers_takes_its_largest_pair(seed):
    sizes = 8 * np.random.default_rng(seed).integers(1, 4000, 60)
    claims = [Claim(size, 8, n, n + 1) for n, size in enumerate(sizes.tolist())]
    packing = pack(claims)
    assert_sound(claims, packing)
    assert packing.size == (sizes[1:] + sizes[:-1]).max()


def test_many_claims_that_are_all_rivals_are_placed_without_comparing_them():
    claims = [Claim(8 * (1 + n % 7), 8, n, 10**6 - n) for n in range(30_000)]
    assert pack(claims).size == sum(claim.size for claim in claims)
