"""A project of the user's own, with tests."""

PRICES = """import sys


def total(prices):
    print(f"adding up {len(prices)} prices", file=sys.stderr)
    return sum(prices)


def with_tax(amount):
    return amount * 2
"""
TESTS = """import unittest

from prices import total, with_tax


class Prices(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), 3)

    def test_tax(self):
        self.assertEqual(with_tax(5), 10)
"""
FILES = {"prices.py": PRICES, "test_prices.py": TESTS, ".gitignore": "__pycache__/\n"}
BUGGY = PRICES.replace("sum(prices)", "max(prices)")
