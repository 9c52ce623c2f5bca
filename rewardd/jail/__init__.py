"""Contains hostile programs, without root and without a container. It knows nothing of what they are for.

    owner                                    fork server                        children
    jails.Jails   picks a jail for a source
    jail.Jail     ------- socket ------->    a fresh, small interpreter  fork   each calls one function, or becomes a
    child.Child   <-- a socket for each --   that has confined itself    ---->  native program, in a scratch folder
    watch.Watch   holds children to limits

The owner works out what may be read (`packages`, `files`) and which system calls may be made (`calls`, `rulings`), and
checks the result (`proof`). `languages` lists what can be run, and `compiler` builds it. The modules of `inside` run in
the fork server. It imports this file too, so this file imports nothing.
"""
