"""Runs callables in confined, throw-away processes, with a deadline and a memory cap for each task.

    server ─── control socket ───> fork server: one per program. It loads the code once, and runs no task.
      │        fork ──>    <── forked, exited            │ fork        ^ may I signal this process, or chmod that file?
      │                                                  v             │
      ├─────── slice of tasks ──> <── doorbell ───── child: confined, serves one job, and is killed after it
      └─────── reads ──> journal <── one entry per task ┘ └── stdout, stderr ──> fork server ──> log, throttled

In the server, a `job` holds the tasks, `slices` keeps deadlines and explains deaths, and `handles` owns the processes.
`fork_server` and `child` are what those processes run. `confine` has the layers, and `arbiter` answers the questions
that they leave open. Around a user's code, `watch` notes what the layers refused. The server reads only plain data from
a child, never a pickle.

The journal is a file and not a pipe, so it outlives a child that crashes, and a quick task does not wake the server.
"""
