"""Simulated markers, written as the files that a user would have."""

from pathlib import Path

import numpy as np
from bed_reader import to_bed

from threshline.arrays import Array, Names

ABSENT = 3  # the code of a missing call
MISSING_SHARE = 0.005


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
