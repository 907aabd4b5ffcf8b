"""C4.5 decision trees and their search."""
