"""Optimisers and rerankers over pooled k-best lists."""
