"""Runs callables in confined, throw-away processes, with a deadline and a memory cap for each task.

    server ─── control socket ───> keeper: one per program. It loads and warms the code once, and runs no task.
      │          fork, kill  <── forked, exited          │ fork
      │                                                  v
      ├─────── slice of tasks ──> <── doorbell ───── child: confined, serves one job, and is killed after it
      └─────── reads ──> journal <── one line per task ──┘ └── stdout, stderr ──> keeper ──> log, throttled

The server's side is `pool` (who runs next), `job`, `slices` (deadlines and deaths) and `handles` (the processes).
`keeper` and `child` are what those processes run. Only plain data comes back from a child, never a pickle.

The journal is a file, not a pipe: it outlives a child that crashes, and a quick task does not wake the server.
"""
