"""The ways to answer a search, behind one protocol. They differ in speed, never in answer."""
