"""The checks of `divbench check` that the published formulas are known to fail, and why."""


def knn_weaknesses(measure: str, k: int) -> dict[str, str]:
    if measure == "js" and k <= 12:
        offset = "on equal distributions it tends to log 2 + psi(k) - psi(2k), not to 0"
        return {
            "null": offset,
            "convergence": offset,
            "units": "its offset shrinks as the distributions part, which steepens its rise",
        }
    if measure == "ise" and k <= 2:
        wild = f"with k = {k} the density has no finite {'mean' if k == 1 else 'variance'}"
        return dict.fromkeys(("units", "null", "unequal-sizes", "convergence"), wild)
    if measure == "ise":
        return {"units": "the density, and so the estimate, is k / (k - 1) times too large"}
    return {}
