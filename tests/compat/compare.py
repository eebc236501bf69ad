"""Two comparisons with a release. In both, an addition passes."""

ANY = "any"  # in place of a list of values, or of a whole schema
REQUIRED = "(required)"  # the one list that may shrink and may not grow


def breaks(released, current, path=""):
    """What a surface has lost. A surface is nested dicts, in which a list is a set."""
    if current == ANY:
        return []
    if isinstance(released, dict) and isinstance(current, dict):
        found = []
        for key, value in released.items():
            if key == REQUIRED:
                added = [name for name in current.get(key, []) if name not in value]
                found += [f"{path}: {name} is now required" for name in added]
            elif key in current:
                found += breaks(value, current[key], f"{path}/{key}")
            else:
                found.append(f"{path}: {key} is gone")
        return found
    if isinstance(released, list) and isinstance(current, list):
        return [f"{path}: {item} is gone" for item in released if item not in current]
    return [] if released == current else [f"{path}: {released} is now {current}"]


def differences(released, current, path="", ignore=()):
    """Where a JSON value is not the released one. An object may have more keys; a list keeps its length."""
    if isinstance(released, dict) and isinstance(current, dict):
        found = []
        for key, value in released.items():
            if key not in current:
                found.append(f"{path}: {key} is gone")
            elif key not in ignore:
                found += differences(value, current[key], f"{path}/{key}", ignore)
        return found
    if isinstance(released, list) and isinstance(current, list):
        if len(released) != len(current):
            return [f"{path}: {len(released)} items are now {len(current)}"]
        pairs = enumerate(zip(released, current, strict=True))
        return [line for n, (old, new) in pairs for line in differences(old, new, f"{path}/{n}", ignore)]
    return [] if released == current else [f"{path}: {released!r:.200} is now {current!r:.200}"]
