# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # A port scan, in a loop and concurrently
#
# "Zig's New Io" scans ports 1 to 1,000 of a host on a LAN, three of them open. A loop took
# 10.48 s. With one task per port on `std.Io.Threaded` it took 1.08 s, 9.7 times as fast.
#
# Those figures are from another machine and network, and are drawn hatched. iobench scans its own
# listeners, behind an artificial delay where the host allows one.

# %%
from IPython.display import display

import iobench_analysis
from iobench_analysis import plots

summary = iobench_analysis.summarize()
display(*plots.published(summary, "portscan"))

# %% [markdown]
# ## The speed-up
#
# A loop waits out one round trip after another, whatever the runtime. Concurrent tasks wait
# together, so what remains is the runtime's own cost. Without a delay there is no waiting to
# overlap, and no speed-up to expect.

# %%
medians = iobench_analysis.load_medians()
scans = medians[(medians.scenario == "portscan") & (medians.outcome == "ok")]
if len(scans):
    params = list(scans.filter(["param_ports", "param_delay", "param_threads"]))
    workload = ["machine", "version", "cores", *params, "runtime"]
    groups = scans.groupby([*workload, "param_mode"], dropna=False)
    seconds = groups["median"].last().unstack() / 1e9
    seconds = seconds.reindex(columns=["loop", "concurrent"])
    display(seconds.assign(speed_up=seconds.loop / seconds.concurrent).round(3))

# %% [markdown]
# ## The threads that it takes

# %%
display(*plots.scenario(summary, "portscan", "peak_threads"))
