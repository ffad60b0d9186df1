// Package files saves and restores what the kernel holds for a program: its
// descriptors, working directory and umask. It works from outside, through
// /proc, while the program is stopped.
//
// # Output that is newer than the image
//
// A program that runs on after a checkpoint writes more, and will write it again
// when it is restored. So a restore cuts each output file back to its saved
// length. Nothing tells who wrote the bytes past that length, so they are moved
// to another file, never destroyed. The bytes before it must be as they were
// saved; if they are not, the restore is refused.
//
// In one case more is known. A job that was saved and stopped has written
// nothing since, so whatever has been added is someone else's. The stop leaves
// an extended attribute on each output to say so, and any restore of the job
// removes it. (The image is no place for this fact: a copy of it may have been
// restored.) While the mark is there, a file that the job only appends to is
// left as it is, and one that the job would overwrite is refused.
//
// # Files that are not open at the checkpoint
//
// The program announces each file that it is about to create, append to, replace,
// rename or remove, and waits until a [Watcher] has put in a journal how that
// file was. A goroutine in a system call cannot be stopped, so an announcement
// and its call fall on the same side of every checkpoint. A restore first undoes
// the journal back to its checkpoint, again setting aside whatever it displaces.
package files
