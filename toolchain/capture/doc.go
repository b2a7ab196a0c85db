// Package capture finds a link in whatever the user points at. Each kind of source is
// read into the steps of a build, and one path leads from those to a Link.
//
// # Adding a build system
//
// One that generates Ninja files, or that can be watched, needs none of this.
//
//  1. Write toolchain/capture/NAME.go. It passes each command that may link to found.add, with its folder and its
//     target; makefiles.go is a short example. Reading the commands, pairing device links with host links and choosing
//     a target are done for it.
//  2. Recognise its folder or file in toolchain/capture/capture.go.
//  3. Add a sample to fixtures/samples, and a test to cmd/linkbisect/builds_test.go.
//  4. fix gives it flags to add. For a patch, implement system in toolchain/rebuild, and add its forms to
//     Change.Forms.
package capture
