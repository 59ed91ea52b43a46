/* Reads each GPU's model, memory, IOMMU mode and firmware versions from sysfs, but no serial number. */
#pragma once

#include "capture/facts/fact_files.h"

void gpu_facts_add(struct fact_files *files);
