"""Read a VCF's dosages with cyvcf2, and save them markers x lines, with -1 for a missing call.

They come from GT, or from the field that the second argument names.
"""

import sys

import numpy as np
from cyvcf2 import VCF

records = VCF(sys.argv[1], gts012=True, strict_gt=True)
if sys.argv[2:]:
    dosages = np.array([record.format(sys.argv[2])[:, 0] for record in records])
else:
    dosages = np.array([record.gt_types.astype(np.int8) for record in records])
    dosages[dosages == 3] = -1
np.save("dosages.npy", dosages)
