/* Sums of samples over whole mains cycles. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

#define CLAMPS 4
#define ADC_MIDDLE 512

/* A set is one sample of each clamp, between two samples of the voltage. */
enum { SUM_SETS, SUM_V, SUM_VV, SUM_CLAMPS };
enum { SUM_I, SUM_II, SUM_I_V_BEFORE, SUM_I_V_AFTER, SUMS_A_CLAMP };
#define SUMS (SUM_CLAMPS + CLAMPS * SUMS_A_CLAMP)

typedef struct {
    float mean[SUMS]; /* in ADC counts; the first is the number of sets */
    float seconds;
    uint8_t cycles; /* 0 if the frame did not run from one zero crossing to another */
} Frame;

void sampler_start(void);
bool sampler_take(Frame *frame);
