"""Why an index has no value."""


class Abstention(Exception):
    """An index has no value for a partition, or no pick. The message completes "It ..."."""


class Inapplicable(Abstention):
    """An index has no value for any partition of these rows."""
