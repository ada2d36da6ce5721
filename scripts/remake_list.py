"""Make one set's list again without the plots of one fold."""

from threshline.plan.logs import start_log

start_log(snakemake)

from pathlib import Path

import msgspec

from threshline.config.study import Study
from threshline.data import state
from threshline.data.calls import Calls
from threshline.data.files import read_arrays, write_arrays
from threshline.data.relatives import Relatives
from threshline.data.splits import derive_seed
from threshline.data.stored import load_phenotypes
from threshline.data.tables import read_table
from threshline.models.joint.trait_data import TraitData
from threshline.selection.joint_selector import Markers
from threshline.selection.list_fold import ListFold
from threshline.selection.marker_folds import SeparateMaker
from threshline.selection.remaking import JointMaker, Maker, remake_list
from threshline.validation.evidence import Evidence
from threshline.validation.list_folds import list_folds, pair_fold

given, settings, job = snakemake.input, snakemake.params.settings, snakemake.wildcards
study, traits = msgspec.convert(settings["study"], Study), settings["traits"]
source = load_phenotypes(given.phenotypes)
records = source.of_set(job.set)
if settings["test"]:
    records, paired = pair_fold(records, source.of_set(settings["test"]))
    folds = [paired]
else:
    folds = list_folds(job.hides, records.observations, derive_seed(study.seed, job.hides, job.set))
    folds = folds[int(job.fold) - 1 :]
fold = None
if folds:
    plots, evidence = records.observations, {}
    for trait, data, trials in zip(traits, given.data, given.trials, strict=True):
        own, configured = plots.take(plots.trait.isin([trait])), study.traits[trait]
        if settings["test"]:
            evidence[trait] = Evidence.of_plots(own, configured)
        else:
            found = state.from_arrays(read_arrays(data), TraitData, {})
            evidence[trait] = Evidence.of(found, read_table(trials), own, configured)
    markers = Markers.load(Path(given.panel[0]).parent) if given.panel else None
    make: Maker
    if settings["joint"]:
        make = JointMaker(job.set, study, markers, Relatives.load(*given.relatives) if given.relatives else Relatives())
    else:
        best = dict(zip(traits, (read_table(file)["model"][0] for file in given.recommendations), strict=False))
        make = SeparateMaker(job.set, study, best, markers, markers and Calls.load(Path(given.calls[0]).parent))
    fold = remake_list(make, records, evidence, folds[0])
write_arrays(state.to_arrays(fold, ListFold) if fold else {}, snakemake.output.fold)
