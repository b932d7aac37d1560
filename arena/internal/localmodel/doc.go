// Package localmodel holds the tests that run a trained model, which
// .ci/localmodel serves with llama.cpp. The model solves little, so they assert
// what must hold whatever it says: outcomes, token counts and cost.
package localmodel
