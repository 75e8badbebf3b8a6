# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Direct file I/O against fio
#
# In [Hitting Peak File IO Performance with Zig](https://steelcake.com/blog/nvme-zig/), Ozgur
# Akkurt reads and writes 16 GiB on an NVMe disk from one thread, in 512 KiB blocks with 64 in
# flight. His Zig program reached 0.954 of fio reading, and 0.931 writing. `direct` is an engine of
# the same design.
#
# His figures are from another machine, and are drawn hatched. Bandwidth depends on the disk, so
# the figure to compare is the ratio to fio, which here has the same file in the same rounds.

# %%
from IPython.display import display

import iobench_analysis
from iobench_analysis import plots
from iobench_analysis.plots import disk

SCENARIOS = ["file-read", "file-write"]

summary = iobench_analysis.summarize()
display(*plots.published(summary, "file-read"))

# %% [markdown]
# ## Parity
#
# An interval that includes 1 shows no difference. If the run had `--runtime fio-again`, that row is
# fio against itself, and shows what noise alone does. With `cache=warm` no disk is involved, so
# nothing hides what an engine costs.
#
# Read a large lead with care. Under `sqthread_poll` fio spins on a second core, and a host that
# rations a virtual machine's CPU time stalls it for that. The rows with `sqpoll=off` show whether
# the lead holds without.

# %%
disk.parity(summary)

# %% [markdown]
# ## Block size and depth
#
# `--profile standard` sweeps the depth, and `full` the block size too.

# %%
for scenario in SCENARIOS:
    display(*plots.scenario(summary, scenario))

# %% [markdown]
# ## The effect of each feature
#
# One is switched off at a time, for `direct` and for fio alike.

# %%
disk.features(summary)

# %% [markdown]
# ## IOPS, latency and CPU
#
# Medians over rounds. CPU time includes the kernel's polling and worker threads.

# %%
samples = iobench_analysis.load()
files = samples[samples.scenario.isin(SCENARIOS) & (samples.outcome == "ok")]
files = files.dropna(axis="columns", how="all")
scales = {
    "bytes_per_s": ("GB/s", 1e9),
    "ops_per_s": ("IOPS", 1),
    "latency_p50_ns": ("p50, µs", 1e3),
    "latency_p99_ns": ("p99, µs", 1e3),
    "latency_p999_ns": ("p99.9, µs", 1e3),
    "cpu_ns_per_gb": ("CPU, ns a byte", 1e9),
}
if not files.empty:
    varied = [key for key in files.filter(like="param_") if files[key].nunique() > 1]
    figures = {name: files[key] / by for key, (name, by) in scales.items() if key in files}
    terms = list(files.filter(["machine", "version", "detail_cores"]))
    groups = files.assign(**figures).groupby([*terms, "scenario", *varied, "runtime"], dropna=False)
    display(groups[list(figures)].median().round(3).style.format(precision=3))

# %% [markdown]
# ## How steady the disk was
#
# A shared or virtual disk can swing by more than the runtimes differ.

# %%
plots.spread(summary, "file-read")

# %% [markdown]
# ## The settings in effect
#
# The published run had `iopoll`, `sqpoll` and `fixedbufs`. Not every disk and kernel allows them.
# Its job says `registerfiles=0`, but under `sqthread_poll` fio registers its file all the same. So
# here both sides have `fixedfiles`.

# %%
if not files.empty:
    first = files.drop_duplicates("runtime").set_index("runtime")
    display(first.filter(like="detail_").dropna(axis="columns", how="all").transpose())
