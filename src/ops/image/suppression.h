/* The operands of the non-maximum suppressions. */
#ifndef OPS_IMAGE_SUPPRESSION_H
#define OPS_IMAGE_SUPPRESSION_H

/* Each version has these up to some point. */
enum { NMS_BOXES, NMS_SCORES, NMS_MOST, NMS_IOU, NMS_LEAST_SCORE, NMS_SIGMA };
/* CombinedNonMaxSuppression starts with the boxes and scores too. */
enum { COMBINED_PER_CLASS = 2, COMBINED_TOTAL, COMBINED_IOU, COMBINED_LEAST_SCORE };
enum { COMBINED_OUT_BOXES, COMBINED_OUT_SCORES, COMBINED_OUT_CLASSES, COMBINED_OUT_COUNTS };

enum { BOX_SIZE = 4 };

#endif
