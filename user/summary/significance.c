#include "summary/significance.h"

#include <math.h>

/* By the finite series that whole degrees of freedom allow. */
double t_tail(double t, int freedom)
{
	double angle = atan(t / sqrt(freedom)), cosine = cos(angle);
	double term = freedom % 2 ? cosine : 1, sum = 0;

	for (int k = 2 + freedom % 2; k <= freedom; k += 2) {
		sum += term;
		term *= cosine * cosine * (k - 1) / k;
	}
	double inside = freedom % 2 ? (angle + sin(angle) * sum) * M_2_PI : sin(angle) * sum;

	return (1 - inside) / 2;
}

double mean_of(const double *values, int count)
{
	double mean = 0;

	for (int i = 0; i < count; i++)
		mean += values[i] / count;
	return mean;
}

/* The sum of the products of deviations that are `lag` apart. */
static double products_of(const double *values, int count, int lag)
{
	double mean = mean_of(values, count), sum = 0;

	for (int i = lag; i < count; i++)
		sum += (values[i] - mean) * (values[i - lag] - mean);
	return sum;
}

double variance_of(const double *values, int count)
{
	return count > 1 ? products_of(values, count, 0) / (count - 1) : 0;
}

double likeness_of(const double *means, int count)
{
	double likeness = ratio(products_of(means, count, 1), products_of(means, count, 0));

	/* Measured around their own mean, so few blocks seem less alike than they are. */
	return CLAMP(likeness + (1 + 4 * likeness) / count, 0, 1);
}

double chance_of_hits(int64_t hits, int64_t tries, double each)
{
	double n = (double)tries, chance = 0;
	int sign;

	for (int64_t i = hits; i <= tries; i++) {
		double k = (double)i;

		chance += exp(lgamma_r(n + 1, &sign) - lgamma_r(k + 1, &sign) -
			      lgamma_r(n - k + 1, &sign) + k * log(each) + (n - k) * log1p(-each));
	}
	return chance;
}
