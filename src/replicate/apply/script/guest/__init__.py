"""What runs inside the reader's Python, which may be as old as 3.9 and lacks this package.

So these modules import only one another and the standard library, and answer in plain values.
"""
