//go:build !unix

package testenv

import "math"

func cpuSeconds() float64 { return math.NaN() }
