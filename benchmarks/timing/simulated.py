"""Simulated studies of any size, written as the files that a user would have."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from bed_reader import to_bed

from threshline.arrays import Array, Floats, Names
from threshline.simulate.population import simulate_dosages, simulate_genetic_values

BLOCK, CHECKS = 16, 4  # lines and checks in a block
ABSENT = 3  # the code of a missing call
MISSING_SHARE = 0.005

STUDY = {
    "simulated": True,
    "phenotypes": {
        "file": "plots.csv",
        "line": "line",
        "environment": "environment",
        "block": "block",
        "checks": {"column": "entry", "value": "check"},
    },
    "traits": {
        "score": {
            "scale": [1, 9],
            "better": "low",
            "keep": 3.5,
            "classes": {"full": [cut + 0.5 for cut in range(1, 9)], "three": [3.5, 6.5], "two": [3.5]},
        }
    },
}


def write_study(*sizes: str) -> None:
    """The study `trial`, from its numbers of lines, markers, environments, unphenotyped candidates and new lines.

    The new lines are not part of it: they are in new.vcf.
    """
    lines, markers, environments, candidates, new = map(int, sizes)
    rng = np.random.default_rng(0)
    total = lines + candidates + new
    calls = simulate_dosages(total, markers, max(2, lines // 50), rng)[0][rng.permutation(total)]
    names = np.char.add("sim-", np.arange(total).astype(str))
    _plots(names[:lines], simulate_genetic_values(calls[:lines], rng), environments, rng).to_csv(
        "plots.csv", index=False
    )
    calls.flat[rng.integers(calls.size, size=round(MISSING_SHARE * calls.size))] = ABSENT
    file, write = ("markers.bed", write_plink) if candidates else ("markers.vcf", write_vcf)
    write(file, names[: total - new], calls[: total - new])
    if new:
        write_vcf("new.vcf", names[-new:], calls[-new:])
    Path("config.yaml").write_text(yaml.safe_dump({"studies": {"trial": STUDY | {"genotypes": {"file": file}}}}))


def _plots(names: Names, genetic: Floats, environments: int, rng: np.random.Generator) -> pd.DataFrame:
    """An augmented design, which suits every field model."""
    lines, blocks = len(names), -(-len(names) // BLOCK)
    checks = lines + np.tile(np.arange(CHECKS), blocks)
    entry = np.concatenate([np.r_[rng.permutation(lines), checks] for _ in range(environments)])
    block = np.tile(np.r_[np.arange(lines) // BLOCK, np.repeat(np.arange(blocks), CHECKS)], environments)
    environment = np.repeat(np.arange(environments), lines + len(checks))
    field = rng.normal(0, 0.4, (environments, 1)) + rng.normal(0, 0.5, (environments, blocks))
    liability = np.r_[genetic, rng.normal(size=CHECKS)][entry] + field[environment, block] + rng.normal(size=len(entry))
    return pd.DataFrame(
        {
            "line": np.r_[names, [f"sim-check-{check}" for check in range(CHECKS)]][entry],
            "entry": np.where(entry < lines, "line", "check"),
            "environment": environment + 1,
            "block": block + 1,
            "score": np.clip(np.round(4.3 + 1.3 * liability), 1, 9).astype(int),
        }
    )


def write_vcf(file: str, names: Names, calls: Array) -> None:
    text = np.array([b"\t0/0", b"\t0/1", b"\t1/1", b"\t./."])
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *names]
    with Path(file).open("wb") as stream:
        stream.write(b'##fileformat=VCFv4.2\n##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n')
        stream.write("\t".join(header).encode() + b"\n")
        for marker, column in enumerate(calls.T, 1):
            stream.write(f"1\t{marker}\tm{marker}\tA\tG\t.\t.\t.\tGT".encode() + text[column].tobytes() + b"\n")


def write_plink(file: str, names: Names, calls: Array) -> None:
    place = np.arange(1, calls.shape[1] + 1)
    same = {"chromosome": "1", "allele_1": "G", "allele_2": "A"}
    properties = {"iid": names, "sid": np.char.add("m", place.astype(str)), "bp_position": place}
    properties |= {key: np.full(len(place), value) for key, value in same.items()}
    to_bed(file, np.array([0, 1, 2, -127], dtype=np.int8)[calls], properties, num_threads=1)
