"""The labelling page: served from this computer, or written as one offline file."""
