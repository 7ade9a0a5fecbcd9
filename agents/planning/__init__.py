"""General policies for PDDL domains: playing a problem, learning from small ones, and finding plans for large ones."""
