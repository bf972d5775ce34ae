"""One adapter for each library turns its containers into a `Column` or a `Frame`.

No other module knows a dataframe library. An adapter is imported when its first container is met.
"""
