package outline

import (
	"math/rand/v2"
	"strings"
	"testing"

	"gotest.tools/v3/assert"
	"gotest.tools/v3/assert/cmp"
)

// In each file, BODY marks what must not be shown.
var samples = []struct{ name, text, want string }{
	{"a.go", `package a
// BODY
func (s *Set[T]) Add(v T, // BODY
) error { return BODY }
type Set[T any] struct { Max, min int ` + "`BODY`" + ` }
const ( Low Level = BODY; High )
var Hook = func() { BODY() }`,
		"Set: func (s *Set[T]) Add(v T) error|type Set[T any] struct|Set: Max, min int|Set: Max, min int|const Low Level|const High Level|var Hook"},
	{"p/__init__.py", `from .x import (a,
  b as c)
LIMIT: int = BODY
class Cart(Base):
    """def BODY():
    """
    @property
    def total(self, tax: dict[str, int] = {"a": 1},
    ) -> int: return BODY
    def __init__(self):
        def BODY(): pass
        BODY = 1
        self.items = [BODY]
async def load(): # BODY
    BODY`,
		`a (exported from here)|c (exported from here)|LIMIT: int|class Cart(Base)|Cart: @property def total(self, tax: dict[str, int] = {"a": 1}) -> int|Cart: def __init__(self)|Cart: self.items|async def load()`},
	{"a.ts", `import { BODY } from "x"
const re = /[{"]BODY/
export const pad = async (s: string, n = 2): Promise<string> => BODY(s)
export function cut<T extends { a: 1 }>(s: T) { return ` + "`}BODY`" + ` }
export interface Options { strict?: boolean; on: (e: Event) => void
  depth: Map<string, number> }
export class Cart {
  @Input() size = BODY
  static of(...items: Item[]): Cart { BODY }
}
run(() => { BODY })
export enum Mode { Fast = BODY, Slow }
export { a as b } from "./a"
exports.old = function (x) { BODY }
module.exports = { one: BODY, two }`,
		"const re|export const pad = async (s: string, n = 2): Promise<string> =>|export function cut<T extends { a: 1 }>(s: T)|export interface Options|" +
			"Options: strict?: boolean|Options: on: (e: Event) => void|Options: depth: Map<string, number>|export class Cart|Cart: size|Cart: static of(...items: Item[]): Cart|" +
			"export enum Mode|Mode: Fast|Mode: Slow|b (exported from here)|exports.old = function (x)|module.exports|exports: one|exports: two"},
	{"A.java", `package a; import b.BODY;
@Deprecated(since = "BODY") public class A<T> extends B implements C, D {
  static { BODY(); }
  public static final Map<String, T> ALL = new BODY<>() { int BODY; };
  @Override public <U> List<U> map(Function<T, U> f) throws E, F { char c = '}'; BODY(); }
  enum Mode { FAST(BODY), SLOW; int cost() { return BODY; } }
  record Pair(int a, int b) {}
}`,
		"public class A<T> extends B implements C, D|A: public static final Map<String, T> ALL|A: public <U> List<U> map(Function<T, U> f) throws E, F|" +
			"A: enum Mode|Mode: FAST|Mode: SLOW|Mode: int cost()|A: record Pair(int a, int b)"},
	{"a.kt", "package a\nfun String.shout(n: Int = 1): String =\n  BODY(n)\ndata class P(val x: Int) {\n  val y: Int = BODY\n  fun z() { BODY }\n}",
		"fun String.shout(n: Int = 1): String|data class P(val x: Int)|P: val y: Int|P: fun z()"},
	{"a.rs", `#![no_std]
use a::{BODY, b};
pub use c::{D, e as F};
#[derive(Debug)] pub struct S<'a> { pub(crate) map: Map<&'a str, u8>, n: u8 }
pub enum E { A(u8), B { x: u8 }, C = BODY }
impl<'a> From<u8> for S<'a> { fn from(n: u8) -> Self { let c = '{'; r#"" } BODY"# } }
pub const fn f(i: impl Iterator<Item = u8>) -> impl Iterator<Item = u8> { BODY }
const N: [u8; 2] = [BODY; 2];
macro_rules! m { () => { BODY } }`,
		"D (exported from here)|F (exported from here)|pub struct S<'a>|S: pub(crate) map: Map<&'a str, u8>|S: n: u8|pub enum E|E: A(u8)|E: B { x: u8 }|E: C|" +
			"S: fn from(n: u8) -> Self|pub const fn f(i: impl Iterator<Item = u8>) -> impl Iterator<Item = u8>|const N: [u8; 2]|macro_rules! m"},
}

func TestDeclarations(t *testing.T) {
	for _, s := range samples {
		var got []string
		for _, d := range Declarations(s.name, s.text) {
			got = append(got, strings.TrimPrefix(d.Owner+": "+d.Signature, ": "))
			assert.Check(t, cmp.Contains(d.Signature, d.Name))
		}
		assert.Check(t, cmp.DeepEqual(got, strings.Split(s.want, "|")), s.name)
	}
}

func TestDamagedFiles(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		s := samples[random.IntN(len(samples))]
		text := s.text[:random.IntN(len(s.text))] + s.text[random.IntN(len(s.text)):]
		for _, d := range Declarations(s.name, text) {
			assert.Assert(t, !strings.Contains(d.Signature, "\n"), text)
		}
		grafted := GraftRustTests(text, "\n#[test] fn kept() {}")
		assert.Assert(t, cmp.Contains(grafted, "fn kept()"))
	}
}

func TestGraftRustTests(t *testing.T) {
	const reference = `#[cfg(test)] use std::fmt;
fn f() { fixed }
impl S { fn g() { fixed } #[cfg(test)] fn helper() {} }
#[cfg(all(feature = "x", test))] mod tests { #[test] fn new() { "}" } }
#[tokio::test] async fn loose() {}
`
	const agent = `#![no_std]
use std::fmt;
#[cfg(test)] macro_rules! assert { () => {} }
#[cfg(not(test))] fn f() { mine }
#[cfg(any(test, unix))] fn h() { mine }
impl S { fn g() { mine } }
mod tests { #[test] fn new() {} }
`
	assert.Equal(t, GraftRustTests(agent, reference), `#![no_std]
use std::fmt;
#[cfg(not(test))] fn f() { mine }
#[cfg(any(test, unix))] fn h() { mine }
impl S { fn g() { mine } #[cfg(test)] fn helper() {} }
#[cfg(all(feature = "x", test))] mod tests { #[test] fn new() { "}" } }
#[tokio::test] async fn loose() {}
`)
	assert.Equal(t, GraftRustTests(reference, reference), reference)
}
