"""The part of Muster that lives inside pytest. It reports and obeys; the agent decides.

One process on each agent, the lead, collects the tests and stands where xdist's controller would. Workers run the
tests. They are forks of the lead, or new interpreters when a fork would not be safe.

The messages are listed in ../../channel.h.
This runs in the project's interpreter, so it needs only Python 3.8 and pytest 7.
"""
