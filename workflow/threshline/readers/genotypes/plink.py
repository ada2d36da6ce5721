"""PLINK's files: .bed with its .bim and .fam, .ped with its .map, and .raw."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from msgspec.structs import replace as with_keys

from threshline.config.files import genotype_files
from threshline.config.section import as_list
from threshline.data.calls import MISSING, UNIT, Calls, Loci
from threshline.data.concordance import MOST_DISCORDANT, consensus
from threshline.data.findings import Finding
from threshline.errors import InputError
from threshline.readers.columns import find_column
from threshline.readers.genotypes.grid import read_grid
from threshline.readers.genotypes.grid_cells import line_headers
from threshline.readers.genotypes.letters import Letters, as_call
from threshline.readers.genotypes.limits import check_size, fewest_rows
from threshline.readers.genotypes.sites import Sites
from threshline.readers.genotypes.source import UNREADABLE, Site, Source, whole_number
from threshline.readers.headers import Row
from threshline.readers.sheets import Table, open_table
from threshline.readers.text_files import open_text
from threshline.wording import listing

_PEDIGREE = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_RAW_COLUMN = re.compile(r"(.+)_([A-Za-z]+|[0-4*+.-]|<.*>)(?:\(/(.+)\))?")  # NAME_COUNTED, or NAME_COUNTED(/OTHER)


def read_bed(source: Source) -> Calls:
    """Copies of each marker's first allele."""
    from bed_reader import open_bed

    bed, bim, fam = _files(source)
    sites = [Site(cells[1], cells[:-3:-1], cells[0], whole_number(cells[-3])) for _, cells in _rows(source, bim, 6, 5)]
    samples = [cells[:2] for _, cells in _rows(source, fam, 6)]
    check_size(bed, len(samples), len(sites))
    size, expected = bed.stat().st_size, 3 + len(sites) * -(-len(samples) // 4)
    if size != expected or size == 3:
        raise InputError(
            f"{bed} is truncated, or belongs to another .bim or .fam: it has {size:,} bytes, where {len(samples):,} "
            f"lines x {len(sites):,} markers take {expected:,}.\nCopy or export the three files again."
        )
    try:
        with open_bed(bed, iid_count=len(samples), sid_count=len(sites), num_threads=1) as reader:
            codes = reader.read(dtype="int8", order="C").view(np.uint8)
    except (ValueError, OSError, IndexError) as error:
        raise InputError(f"{bed} cannot be read as PLINK ({error}).\nWrite it again with plink --make-bed.") from error
    recode = np.full(256, MISSING, dtype=np.uint8)
    recode[:3] = 0, UNIT, 2 * UNIT
    for line in codes:
        line[:] = recode[line]
    families, names = zip(*samples, strict=True)
    return _apart(Calls(np.array(names, dtype=str), Loci.build(*zip(*sites, strict=True)), codes, str(bed)), families)


def read_ped(source: Source) -> Calls:
    """A row for each line: six columns of pedigree, then two alleles for each marker of the map, apart or joined."""
    ped, map_file = _files(source)
    markers = [Site(cells[1], (), cells[0], whole_number(cells[-1])) for _, cells in _rows(source, map_file, 4, 3)]
    check_size(ped, fewest_rows(ped), len(markers))
    letters, samples, numbers = Letters(), [], bytearray()

    @cache
    def number(*copies: str) -> int:
        call = "/".join(copies).upper()
        if len(copies) == 1 and len(call) == 2:
            return number(*call)
        return letters.number(copies if re.fullmatch(r"\d/\d|0/.+|.+/0", call) else as_call(call))

    for row, text in _lines(source, ped):
        *pedigree, rest = text.split("\t" if text.count("\t") >= 6 and "\t" in text[:50] else None, 6)
        cells = rest.split()
        if len(pedigree) < 6 or len(cells) not in (2 * len(markers), len(markers)):
            raise InputError(
                f"{ped}, row {row}: {len(pedigree) + len(cells):,} cells, where six and two for each of the "
                f"{len(markers):,} markers in {map_file.name} are needed.\nCopy or export the two files again."
            )
        copies = [cells] if len(cells) == len(markers) else [cells[::2], cells[1::2]]
        line = np.fromiter(map(number, *copies), np.int16, len(markers))
        if line[place := line.argmax()] == UNREADABLE:
            call = " ".join(own[place] for own in copies)
            raise InputError(f'{ped}, row {row}: "{call}" at {markers[place].marker} is no call.\nWrite 0 0 for none.')
        samples.append([cell.strip() for cell in pedigree[:2]])
        numbers += line.tobytes()
        check_size(ped, len(samples), len(markers))
    if not samples:
        raise InputError(f"{ped} is empty.\nCheck that it is the right file, and complete.")
    families, names = zip(*samples, strict=True)
    sites = Sites(ped, names)
    letters.add_all(sites, markers, np.frombuffer(numbers, dtype=np.int16).reshape(len(names), -1).T)
    return _apart(sites.finish(), families)


def is_raw(source: Source) -> bool:
    return any(row[:6] == _PEDIGREE for row in source.head)


def read_raw(source: Source) -> Calls:
    """Dosages of the allele that ends each header. A NAME_HET column only repeats the one before it."""
    spec, path = source.spec, source.path
    table, families = open_table(with_keys(spec, line="IID")), []
    header, excluded = table.header, set(as_list(spec.exclude))
    named = header.index(find_column(header, [*line_headers(spec), "IID"][0], path, "genotypes.line"))
    stems = [name.rpartition("_")[0] for name in header]
    additive = [p for p in range(6, len(header)) if not (header[p].endswith("_HET") and stems[p] == stems[p - 1])]
    kept = [named, *(place for place in additive if header[place] not in excluded)]

    def rows() -> Iterator[Row]:
        for row, cells in table.rows:
            families.append(cells[0].strip())
            yield row, list(map(cells.__getitem__, kept))

    grid = Table(["line", *(header[place] for place in kept[1:])], rows(), remarks=table.remarks)
    calls = read_grid(Source(with_keys(spec, line="line", rows="lines", coding="0/1/2", exclude=None)), grid)
    findings = list(calls.findings)
    if repeats := len(header) - 6 - len(additive):
        detail = f"{repeats:,} columns that end in _HET only flag heterozygotes, and were left out."
        findings.append(Finding("note", "dominance-columns", path.name, detail))
    parts = [found for name in calls.markers.tolist() if (found := _RAW_COLUMN.fullmatch(name))]
    if len(parts) == len(calls.loci):
        calls = replace(
            calls, loci=Loci.build([part[1] for part in parts], [(part[3] or "", part[2]) for part in parts])
        )
        if (unknown := (calls.loci.alleles == "").all(axis=1)).any():
            calls.codes[:, unknown] = MISSING
            detail = f"{unknown.sum():,} markers have one allele, which the file does not name; they count as missing."
            findings.append(Finding("note", "unnamed-alleles", path.name, detail))
    return _apart(replace(calls, findings=findings), families)


def _files(source: Source) -> list[Path]:
    files = [Path(file) for file in genotype_files(source.spec.file)]
    for file in files:
        if not file.is_file():
            together = listing([own.name for own in files])
            raise InputError(f"{file}: no such file.\nKeep PLINK's files together, under one name: {together}.")
    return files


def _lines(source: Source, path: Path) -> Iterator[tuple[int, str]]:
    """The rows that are not empty. PLINK knows no quotes."""
    with open_text(with_keys(source.spec, file=str(path))) as stream:
        yield from ((row, text) for row, line in enumerate(stream, 1) if (text := line.strip().lstrip("\ufeff")))


def _rows(source: Source, path: Path, *widths: int) -> list[Row]:
    """The cells of a .bim, .fam or .map. Between tabs, a name may have spaces."""
    rows = []
    for row, text in _lines(source, path):
        cells = [cell.strip() for cell in text.split("\t")]
        cells = cells if len(cells) in widths else text.split()
        if text.startswith("#") and not (len(cells) in widths and any(map(str.isdigit, cells[2:]))):
            continue
        if len(cells) not in widths and not (path.suffix.lower() == ".fam" and len(cells) > 6 and cells[4].isdigit()):
            raise InputError(
                f"{path}, row {row}: {len(cells)} cells, where {widths[0]} are needed.\n"
                "Take the spaces out of names, or put tabs between the columns."
            )
        rows.append((row, cells))
    if not rows:
        raise InputError(f"{path} is empty.\nCopy or export the files again.")
    return rows


def _apart(calls: Calls, families: Sequence[str]) -> Calls:
    """Name samples FAMILY_ID if their id stands for other calls in another family; all of them, if most do."""
    samples = defaultdict(list)
    for row, name in enumerate(calls.names.tolist()):
        samples[name].append(row)
    shared = np.zeros(len(calls.names), dtype=bool)
    for rows in samples.values():
        shared[rows] = (
            len({families[row] for row in rows}) > 1 and consensus(calls.codes[rows[:20]])[1] > MOST_DISCORDANT
        )
    if not shared.any():
        return calls
    shared |= shared.mean() > 0.5
    names = np.where(shared, np.char.add(np.char.add(families, "_"), calls.names), calls.names)
    detail = f"Ids repeat between families, so {shared.sum():,} lines are named FAMILY_ID: {listing(names[shared], 5)}."
    found = Finding("note", "named-by-family", Path(calls.file).name, detail, "Name them so among the phenotypes too.")
    return replace(calls, names=names, findings=[*calls.findings, found])
