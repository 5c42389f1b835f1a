"""The locus database: repeat elements rebuilt from annotation fragments or found with prototypes."""
