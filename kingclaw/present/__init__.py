"""What the chairman reads, in his language and in no particular medium. A front end only lays it out."""
