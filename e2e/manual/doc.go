// Package manual checks the manual. It runs the commands of the README and of the
// first guide against the real binary, and follows every link between the pages.
//
// In those two pages, a block of type sh is a list of commands. A block of type console
// is a transcript: each command follows "$ ", and the other lines are what it prints.
//
//   - "…" in a line stands for any text, and on a line by itself for any number of lines.
//   - A name such as 0xSELLER stands for one address. The first output that shows it says which.
//   - 127.0.0.1:8787 likewise stands for the board's address, since the test takes a free port.
//   - A command that ends in "# keeps running" is left running once it has printed its lines.
package manual
