// Package reasons checks the form that every error reason has in every protocol.
package reasons
