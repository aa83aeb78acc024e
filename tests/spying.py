"""Show that a test really runs the code that it is about."""


def count_calls(monkeypatch, owner, name):
    """Return a list that grows by one at each call of ``owner.name`` from Python."""
    calls, function = [], getattr(owner, name)

    def counted(*arguments, **keywords):
        calls.append(name)
        return function(*arguments, **keywords)

    monkeypatch.setattr(owner, name, counted)
    return calls
