# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Ten thousand sleeping tasks
#
# In [Async I/O in Zig 0.16, today](https://lalinsky.com/2026/05/11/async-io-in-zig-016-today.html),
# Lukáš Lalinský starts 10,000 tasks that each sleep for 10 seconds. A perfect runtime would take
# 10 seconds. `std.Io.Threaded` needs a thread for each sleeper, and took 20.2 s; zio took 10.6 s.
# At 50,000 tasks he expects `Threaded` to run out of threads.
#
# His figures are from another machine, and are drawn hatched.

# %%
from IPython.display import display

import iobench_analysis
from iobench_analysis import plots

summary = iobench_analysis.summarize()
display(*plots.published(summary, "sleep"))

# %% [markdown]
# ## Where the time goes
#
# Whatever exceeds the sleep is the cost of starting, waking and ending tasks. The sweep shows how
# that grows with their number.

# %%
display(*plots.scenario(summary, "sleep"))

# %% [markdown]
# ## What a sleeper costs
#
# With short sleeps a thread pool reuses its threads, so N tasks are not always N sleepers. Read
# memory and threads beside the number that slept at once.

# %%
for metric in ("peak_rss_bytes", "peak_threads", "peak_sleeping_tasks", "lateness_p99_ns"):
    display(plots.scenario(summary, "sleep", metric)[-1])

# %%
samples = iobench_analysis.load()
sleeps = samples[(samples.scenario == "sleep") & (samples.outcome == "ok")]
if len(sleeps):
    per_task = sleeps.assign(
        cpu_us=sleeps.cpu_ns / sleeps.ops / 1e3,
        memory_kib=sleeps.peak_rss_bytes / sleeps.ops / 1024,
    )
    terms = list(per_task.filter(["machine", "version", "detail_cores", "param_threads"]))
    workloads = per_task.groupby([*terms, "param_duration", "param_tasks", "runtime"], dropna=False)
    display(workloads[["cpu_us", "memory_kib"]].median().round(1))
