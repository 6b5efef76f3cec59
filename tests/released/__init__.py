"""What each release promised, in a folder of its own, and the tests that hold btjax to it.

`python -m tests.released.record NAME`, run at a release, adds its folder. A folder never changes.
"""
