"""The large effects of single markers, estimated again from all lines where the first fit had only a sample."""

from dataclasses import replace

import numpy as np

from threshline.arrays import Floats
from threshline.mixed.multitrait import unexplained
from threshline.models.joint.germplasm import Germplasm, positions
from threshline.models.joint.marker_part import SPARSE_PRIOR
from threshline.models.joint.single_trait import FirstFit
from threshline.models.joint.variances import INDEPENDENT
from threshline.models.kernel.large_effects import FeatureBackground, single_effects


def refit_large_effects(first: FirstFit, lines: Germplasm, features: Floats, diagonal: Floats) -> FirstFit:
    """`features` and `diagonal` are those of K, for `lines`. The forest stays as it is."""
    if not (part := first.marker_part):
        return first
    data, genotyped, codes = first.data, np.flatnonzero(lines.genotyped), lines.codes
    place = positions(lines.names[genotyped], data.line.levels)
    used = np.append(data.is_typical, False)[place]
    rows, place, before = genotyped[used], place[used], part.large_effects.predict(codes)

    independent = first.variances[INDEPENDENT]
    related = sum(first.variances.values()) - independent
    noise = independent + related * unexplained(features, diagonal)[rows] + 1 / data.precision[place]
    records = data.record[place] + before[used]
    background = FeatureBackground(records, features[rows], related, noise)
    large = single_effects(
        codes if used.all() else codes[used], records, background.dual, background.weigh, SPARSE_PRIOR
    )
    large = replace(large, effects=first.lasting * large.effects)

    change, difference = np.zeros(len(lines)), large.predict(codes) - before
    change[genotyped] = difference - difference.mean()
    return replace(
        first,
        data=data.less(change[positions(data.line.levels, lines.names)]),
        marker_part=replace(part, large_effects=large, mean=part.mean + float(difference.mean())),
        marker_merits=first.marker_merits + change,
    )
