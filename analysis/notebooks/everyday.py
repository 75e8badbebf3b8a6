# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # What everyday programs do
#
# Most programs are not echo servers. They open small files, walk folders, append to a log, start
# other programs and compute. A runtime that wins on sockets can lose here by a wide margin.
#
# ## Where each runtime loses most
#
# Each figure says how many times worse a runtime is than the best `std.Io` runtime of a workload.

# %%
from IPython.display import display

import iobench_analysis
from iobench_analysis import plots

FILES = ["file-calls", "tree-walk", "log"]
SERVERS = ["static-http", "stream", "churn"]
TASKS = ["fork-join", "rwlock", "stall"]

summary = iobench_analysis.summarize()
medians = iobench_analysis.load_medians()
everyday = medians[medians.scenario.isin([*FILES, *SERVERS, *TASKS, "process"])]
ranked = everyday[everyday.times_worse.notna()]
if len(ranked):
    workloads = ranked.groupby(
        ["machine", "version", "scenario", "workload", "runtime"], dropna=False
    )
    losses = workloads.times_worse.last().unstack()
    display(losses.loc[losses.max(axis="columns").sort_values(ascending=False).index].round(2))

# %% [markdown]
# A workload that a runtime failed has no figure above. These are the failures.

# %%
everyday.loc[everyday.outcome != "ok", ["scenario", "workload", "runtime", "outcome"]]

# %% [markdown]
# ## Small file calls
#
# A cached `stat` takes about a microsecond. A runtime that hands it to another thread pays many
# times that for the hand-over, and the cost shows in CPU time too.

# %%
for name in FILES:
    display(*plots.scenario(summary, name))
display(*plots.scenario(summary, "file-calls", "cpu_ns_per_op"))

# %% [markdown]
# ## Serving files, streams and short connections

# %%
for name in SERVERS:
    display(*plots.scenario(summary, name))

# %% [markdown]
# ## Computing, sharing and hogging
#
# `stall` is the other side of a cheap call: it shows how long a task waits while another one keeps
# its thread. Read it beside the file calls.

# %%
for name in TASKS:
    display(*plots.scenario(summary, name))

# %% [markdown]
# ## Starting other programs

# %%
display(*plots.scenario(summary, "process"))
