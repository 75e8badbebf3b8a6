# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Ask your own question
#
# Copy this notebook and change it. `load()` gives a row for each sample. Without arguments it reads
# `results/*.jsonl`; name files to read others: `load("monday.jsonl", "tuesday.jsonl.gz")`.

# %%
from IPython.display import display

import iobench_analysis
from iobench_analysis import plots

samples = iobench_analysis.load()
samples.head()

# %% [markdown]
# Parameters are in columns named `param_*`. Metrics keep their names, which end in their unit.
# Failed samples are rows too, so start by seeing what failed.

# %%
samples.groupby(["scenario", "runtime", "outcome"]).size().unstack(fill_value=0)

# %% [markdown]
# ## A question: how many cores does each runtime keep busy?
#
# A runtime can win on wall time by spending more CPU. Group by machine, version and allowed cores
# as well, so that figures which are not comparable stay apart.

# %%
timed = samples[samples.outcome == "ok"]
if "cpu_ns" in timed:
    busy = timed.assign(busy_cores=timed.cpu_ns / timed.wall_ns)
    terms = list(busy.filter(["machine", "version", "detail_cores"]))
    groups = busy.groupby([*terms, "scenario", "runtime"], dropna=False)
    display(groups.busy_cores.median().unstack().round(2))

# %% [markdown]
# ## The report's own figures and plots
#
# `load_medians()` has the medians, ratios and ranks. Each plot is a matplotlib figure, so
# `.savefig("ratios.png", dpi=200)` works. `load_cases()` has the conformance results.

# %%
iobench_analysis.load_medians().head(10)

# %%
plots.ratios(iobench_analysis.summarize())
