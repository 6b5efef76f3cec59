"""The independent streams of random numbers that one seed gives."""

import enum


@enum.unique
class Stream(enum.IntEnum):
    """Each use of chance has its own. To change a value would change what users' seeds give."""

    tables = 0  # Drawn from the null laws.
    repeats = enum.auto()  # Which of a voter's votes on a pair counts.
    triangles = enum.auto()
    blocs_of_ballots = enum.auto()
    tables_in_rounds = enum.auto()
    parts_of_rounds = enum.auto()
    repeats_in_rounds = enum.auto()
    order_of_prompts = enum.auto()  # As `probe` visits them.
    order_of_responses = enum.auto()
    matched_orders = enum.auto()
    orders_of_ties = enum.auto()
    blocs_of_prompts = enum.auto()
    mixed_tables = enum.auto()
    enumerated_tables = enum.auto()
    sign_flips = enum.auto()
    loss_split = enum.auto()
    bootstrap = enum.auto()
    sides = enum.auto()  # Which response `suggest` shows first.
