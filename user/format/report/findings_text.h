/* Writes findings for people, and as JSON. */
#pragma once

#include "analysis/findings/findings.h"
#include "format/style.h"

/* `GPU fault: train.py rank 3 (4245) had a memory fault and was killed by SIGABRT`. */
void finding_headline(struct buf *out, const struct finding *finding, bool with_host);
/* Writes the severity and the headline, the evidence and the next step, and then an empty line. */
void finding_text(struct buf *out, const struct finding *finding, bool with_host, const struct style *style);
/* Writes the errors and warnings of a sorted list. With --all it writes the notes too, and shortens nothing.
 */
void findings_text(struct buf *out, const struct findings *findings, bool with_host,
                   const struct style *style);
/* `1 error, 2 warnings`. If there is neither, writes nothing and returns false. */
bool findings_count_text(struct buf *out, const struct findings *findings);
/* Writes a complete object. */
void finding_json(struct buf *out, const struct finding *finding);
