#pragma once

/* Random numbers that depend on the seed alone. */

#include <math.h>
#include <stddef.h>
#include <stdint.h>

typedef struct Dice {
    uint64_t state;
} Dice;

/* SplitMix64. */
static inline uint64_t dice_bits(Dice *dice) {
    uint64_t bits = dice->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline size_t dice_below(Dice *dice, size_t limit) {
    return (size_t)(dice_bits(dice) % limit);
}

static inline double dice_between(Dice *dice, double low, double high) {
    return low + (high - low) * (double)(dice_bits(dice) >> 11) * 0x1p-53;
}

/* Each order of magnitude is as likely as another. */
static inline double dice_scale(Dice *dice, double low, double high) {
    return exp(dice_between(dice, log(low), log(high)));
}

/* Nearly normal, with a deviation of 1: the sum of eight bytes. */
static inline double dice_normal(Dice *dice) {
    const uint64_t even_bytes = UINT64_C(0x00ff00ff00ff00ff);
    uint64_t bits = dice_bits(dice), pairs = (bits & even_bytes) + (bits >> 8 & even_bytes);
    return ((double)(pairs * UINT64_C(0x0001000100010001) >> 48) - 1020) / 209;
}

/* Nearly log-normal, with a median of 1. It is (1 + x/4)^4 in place of exp(x), which would take most of the time. */
static inline double dice_factor(Dice *dice, double deviation) {
    double root = 1 + deviation * dice_normal(dice) / 4;
    return root * root * root * root;
}

#define DICE_PICK(dice, ...) \
    ({ \
        static const double choices_[] = {__VA_ARGS__}; \
        choices_[dice_below(dice, sizeof(choices_) / sizeof(choices_[0]))]; \
    })
