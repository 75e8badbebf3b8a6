# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Which runtime for a server?
#
# Three questions decide it: how many requests it answers as connections grow, how long a request
# waits as load grows, and what another thread adds. `go` and `tokio` are here if the run named
# them. The `full` preset has the long sweeps.
#
# ## Rate against connections
#
# Each connection sends its next message as soon as the last has come back. With `client=inside`
# the runtime runs both ends. With `client=outside` one client program loads every runtime.

# %%
from IPython.display import display

import iobench_analysis
from iobench_analysis import plots

summary = iobench_analysis.summarize()
display(*plots.sweep(summary, "echo", "connections", "ops_per_s"))

# %% [markdown]
# The outside client has one thread, and does as many system calls as the server. Where it was the
# bottleneck, the rate is the client's and the server's CPU per request says more. `client_bound` is
# the share of rounds in which it was.

# %%
samples = iobench_analysis.load()
if "detail_client_bound" in samples:
    outside = samples[samples.detail_client_bound.notna()]
    outside = outside.assign(
        cpu_us=outside.cpu_ns / outside.ops / 1e3,
        p50_us=outside.latency_p50_ns / 1e3,
        p99_us=outside.latency_p99_ns / 1e3,
        client_bound=outside.detail_client_bound.astype(float),
    )
    params = [name for name in outside if name.startswith("param_") and outside[name].notna().any()]
    terms = list(outside.filter(["machine", "version", "detail_cores"]))
    groups = outside.groupby([*terms, "scenario", *params, "runtime"], dropna=False)
    medians = dict.fromkeys(["cpu_us", "p50_us", "p99_us"], "median")
    display(groups.agg({**medians, "client_bound": "mean"}).round(1))

# %% [markdown]
# ## Latency against load
#
# Requests are due at a fixed rate, and each is timed from then, not from when it could be sent.
# Above the rate that a runtime can handle, a queue builds up and the line rises steeply. A
# runtime that spins uses more CPU for a lower latency, so read the last plot beside the others.

# %%
for metric in ("latency_p50_ns", "latency_p99_ns", "latency_p999_ns", "cpu_ns_per_op"):
    display(*plots.sweep(summary, "echo-latency", "rate", metric))

# %% [markdown]
# ## Scaling over threads
#
# `compute` only calculates, so it should scale with the cores. Every runtime gets as many cores as
# threads. `coro` uses only one, so its line is flat. Repeat `--threads` to sweep any scenario.

# %%
for name in ("compute", "echo"):
    display(*plots.sweep(summary, name, "threads", "ops_per_s"))

# %% [markdown]
# ## What a waiting connection costs
#
# Resident memory and page tables, without what the kernel keeps for a socket or a thread.

# %%
display(*plots.scenario(summary, "idle"))
