# A chart as others publish them: its Service always has a selector, and its values can only add annotations.
apiVersion: v2
name: shop
version: 1.0.0
