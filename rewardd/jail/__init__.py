"""Contains hostile Python programs, without root and without a container. It knows nothing of what they are for.

    owner                     fork server                        child
    jail.Jail  -- socket -->  a fresh, small interpreter  fork   one call of a function, with only
    watch.Watch               that has confined itself    ---->  the descriptors that the owner gave it

The owner works out what may be read (`files`) and which system calls may be made (`calls`), and checks the result
(`proof`). The modules of `inside` run in the fork server. It imports this file too, so this file imports nothing.
"""
