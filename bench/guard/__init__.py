"""Do the checks stop what they should, and nothing else? What would ending loops save?"""
